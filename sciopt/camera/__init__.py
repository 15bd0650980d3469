"""The cameras: masks, geometry, the operator and measurements."""
