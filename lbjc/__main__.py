from lbjc.cli.main import main

raise SystemExit(main())
