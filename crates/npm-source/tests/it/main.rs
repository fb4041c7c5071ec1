//! What source takes from packages, and how it is marked.

mod functions;
mod imports;
mod uses;
