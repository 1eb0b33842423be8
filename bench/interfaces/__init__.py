"""Every feature through every interface that users call, each next to a baseline."""
