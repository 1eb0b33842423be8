py.install_sources('__init__.py', 'axes.py', 'quality.py', 'weights.py', subdir: 'l1logreg/plot')
