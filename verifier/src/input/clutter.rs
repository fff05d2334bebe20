//! The files that operating systems and tools leave in folders and archives.

const NAMES: [&str; 8] =
    [".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", ".git", ".gitkeep", ".gitignore", ".localized"];

/// Whether a path inside a folder or archive is an operating system's or a tool's own, and no user's file.
pub fn is_clutter(path: &str) -> bool {
    path.split(['/', '\\']).any(|part| {
        part.starts_with("._")
            || part.ends_with(":Zone.Identifier")
            || NAMES.iter().any(|name| name.eq_ignore_ascii_case(part))
    })
}
