"""One module for each flow: its parameters, and the stages that it runs."""
