"""The lbjc compiler: syntax -> analysis -> codegen -> builder -> cli.

Its public interface is the `lbjc` command. Applications import `lbj`.
"""

__all__: list[str] = []
