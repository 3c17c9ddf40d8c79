"""One model for each flow, which gives its flags, its TOML keys and its form."""
