"""Jobs whose mappers and reducers are commands."""
