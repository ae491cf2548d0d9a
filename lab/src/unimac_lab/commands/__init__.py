"""One module for each subcommand: it calls the lab and prints the result."""
