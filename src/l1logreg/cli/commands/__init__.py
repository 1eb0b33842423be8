"""The subcommands of `l1logreg`, which `main.COMMANDS` lists."""
