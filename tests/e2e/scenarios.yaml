# Each row is run twice with the real package manager, under two case ids and in two state folders.
# `phase` is the namespace of the contract's failure ids. `expected_byte_equal_modulo` lists exactly
# the fields in which the two results differ.
- name: pnpm relocks a direct dependency beside a native addon
  phase: 6
  fixture: node_pnpm_native
  expected_terminal_state: completed
  expected_byte_equal_modulo: [case_id]

- name: npm relocks a transitive dependency of a TypeScript service
  phase: 6
  fixture: node_typescript_helm
  expected_terminal_state: completed
  expected_byte_equal_modulo: [case_id]

- name: Yarn relocks a transitive dependency under Plug'n'Play
  phase: 6
  fixture: node_yarn_berry_pnp
  expected_terminal_state: completed
  expected_byte_equal_modulo: [case_id]
