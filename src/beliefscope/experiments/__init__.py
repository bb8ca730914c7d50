"""The experiments, a folder each, and what they have in common. docs/architecture.md says how to add one."""
