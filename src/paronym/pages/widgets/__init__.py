"""Interactive page components, and the data that they embed."""
