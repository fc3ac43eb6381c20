"""Help with writing contracts: drafts from files and schemas, and their examples."""
