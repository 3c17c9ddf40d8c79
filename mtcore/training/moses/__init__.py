"""Systems in and out of Moses's formats."""
