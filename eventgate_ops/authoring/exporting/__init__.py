"""From a contract to the files of another tool."""
