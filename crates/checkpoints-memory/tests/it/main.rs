//! The memory store against the suite that every backend passes.

checkpoints::conformance_suite!(
    #[tokio::test]
    (checkpoints_memory::MemoryStore::new(), ())
);
