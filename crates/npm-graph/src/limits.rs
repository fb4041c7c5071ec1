//! How much input is read before it is refused.

/// The largest lockfile or manifest, in bytes. A lockfile of 30,000 packages has about 15 MB.
pub const MAX_FILE_BYTES: usize = 128 * 1024 * 1024;

/// The deepest nesting in a file. A version 1 npm lockfile spends two levels on each package.
pub const MAX_NESTING: usize = 128;

/// The most keys and values in a file, which bounds memory. 30,000 packages need about 600,000.
pub const MAX_VALUES: usize = 5_000_000;

/// The most bytes that the YAML anchors and aliases of a file may copy between them.
pub const MAX_ALIAS_BYTES: usize = 4 * 1024 * 1024;

/// The most folders that are listed in search of workspace members.
pub const MAX_FOLDERS: usize = 200_000;
