# ini is locked, at a release that has the fix.
format: 1
case:
  case_id: 01JBENCH000000000000000004
  repo_fixture: node_typescript_helm
  cve: CVE-2020-7788
  cassette_id: none
  execution_mode: apply
expect:
  terminal_state: failed_unrecoverable
  failure_modes: [phase6.failed_not_affected]
  max_attempts: 0
