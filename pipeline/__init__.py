"""Options, wiring and the Flex Template's entry point."""
