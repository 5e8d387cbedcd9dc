from paronym.cli import main

raise SystemExit(main())
