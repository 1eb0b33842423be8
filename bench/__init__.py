"""Benchmarks of l1logreg against its peers. `python -m bench --help` lists them."""
