"""The command-line programs.

`main` is the `l1logreg` command, with a module in `commands/` for each subcommand. `classic` maps the
programs of l1_logreg 0.8.2 onto the same work, and `svm_programs` those of SVMlight. These, `options`,
`plotting` and `running` import nothing heavy at their top, so that --help is quick. The work itself is in
`files`, `data`, `fitting`, `predicting` and `reports`, which a command imports when it runs.
"""
