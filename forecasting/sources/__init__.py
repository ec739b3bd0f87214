"""The only code that talks to the outside: services and users' files."""
