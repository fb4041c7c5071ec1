//! Gives the JavaScript parser the stack that it needs.

use std::{io, thread};

use tokio::sync::oneshot;

/// Enough for a million levels of nesting. Only what is used takes memory.
const STACK_BYTES: usize = 1 << 30;

/// Runs `work` on a thread of its own, whose stack is deep enough for generated code.
pub async fn parsing<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, result) = oneshot::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(work())))?;
    result.await.map_err(io::Error::other)?
}
