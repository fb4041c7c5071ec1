//! Loopback servers and made-up packages for tests.
