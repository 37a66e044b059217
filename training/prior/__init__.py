"""The prior of the method `learned`."""
