"""Hides the personal details in a letter. Build letters.lbj first."""

from letters_lbj import Detail

text = """Hello,

My name is Nora Quist, and I moved to Bergen on Friday.
Please write to nora.quist@example.org, and pay the refund into GB00ABCD12345678901234.

Thanks"""

for span in reversed(Detail.spans(text)):
    text = f"{text[: span.start]}[{span.label}]{text[span.end :]}"
print(text)
