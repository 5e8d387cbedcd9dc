"""Complete pages: `pn.dashboard` and `pn.review`."""
