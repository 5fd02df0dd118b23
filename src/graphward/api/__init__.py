"""The public calls, which `graphward` exports and the command line is a thin layer over."""
