"""The one place that states the release."""

VERSION = "0.1.0"
