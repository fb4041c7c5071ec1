//! HTTP with retries, size limits and masked credentials.
