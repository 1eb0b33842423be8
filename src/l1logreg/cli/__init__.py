"""The command-line programs.

`main` is the `l1logreg` command, with a module in `commands/` for each subcommand. `classic` maps the
programs of l1_logreg 0.8.2 onto the same work. These, `options` and `running` import nothing heavy at
their top, so that --help is quick. The work itself is in `data`, `fitting` and `predicting`, which a
command imports when it runs.
"""
