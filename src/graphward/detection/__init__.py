"""Finding poisoned graphs in a data set, with no clean reference."""
