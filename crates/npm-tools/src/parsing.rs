//! Gives the JavaScript parser the stack that it needs.

use std::num::NonZeroUsize;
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

/// What `work` gives for each of `items`, in no order. Each processor has such a thread.
pub fn parsing_each<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> T + Sync,
) -> io::Result<Vec<T>> {
    let (threads, work) = (thread::available_parallelism().map_or(1, NonZeroUsize::get), &work);
    thread::scope(|scope| {
        let start = |first| {
            let share =
                move || items.iter().skip(first).step_by(threads).map(work).collect::<Vec<_>>();
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, share)
        };
        let mut results = Vec::new();
        for thread in (0..threads.min(items.len())).map(start).collect::<io::Result<Vec<_>>>()? {
            results.extend(thread.join().map_err(|_| io::Error::other("the parser panicked"))?);
        }
        Ok(results)
    })
}
