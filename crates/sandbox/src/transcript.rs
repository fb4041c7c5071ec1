//! Output of any length in bounded memory.

use std::collections::VecDeque;

const HEAD: usize = 64 * 1024;
/// Larger than the head, since test runners list their failures last.
const TAIL: usize = 192 * 1024;

/// The first and last bytes of a stream.
#[derive(Default)]
pub(crate) struct Transcript {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Transcript {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL);
        self.tail.drain(..excess);
        self.left_out = self.left_out.saturating_add(excess);
    }

    pub(crate) fn into_text(self) -> String {
        let Self { mut head, tail, left_out } = self;
        let mut tail = Vec::from(tail);
        if left_out > 0 {
            // Half a credential would slip past redaction, so both cuts move to a word's edge.
            let kept = head.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0);
            let skipped = tail.iter().position(u8::is_ascii_whitespace).unwrap_or(tail.len());
            let left_out = left_out.saturating_add(head.len() - kept + skipped);
            head.truncate(kept);
            tail.drain(..skipped);
            head.extend(format!("\n[{left_out} bytes left out]\n").bytes());
        }
        head.append(&mut tail);
        String::from_utf8_lossy(&head).into_owned()
    }
}
