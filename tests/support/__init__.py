"""What tests and benchmarks share: real services, private servers, and tasks run in place."""
