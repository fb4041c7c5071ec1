lockfileVersion: '9.0'

settings:
  autoInstallPeers: true
  excludeLinksFromLockfile: false

importers:

  .:
    dependencies:
      direct:
        specifier: 1.0.1
        version: 1.0.1
      parent:
        specifier: ^1.0.0
        version: 1.0.0

packages:

  direct@1.0.1:
    resolution: {integrity: sha512-sQCASHFL6Idmr0lN0Xa0F398tbG5XcvA2HPbPdspermE3MhTEJfqhGoAPUNMfkFYDjx80bTttjBtwRVNEc44XA==}

  leaf@1.0.1:
    resolution: {integrity: sha512-JjCdTDkMX6Zqa4h3BV7OSP9agWDdotCcMioFviprQgXks2ZrnehvyXaBK1xrOa9qm+xVhBDdsfV8rYNPI/jzpg==}

  parent@1.0.0:
    resolution: {integrity: sha512-XjR7PHgPbJAsm1GMMDDJXN6KILeiargOX0ys3H7/ckGsF2Ue+TIGGLuZ7OJMKUtAtzI3m+1V0KOSoPh/qg7QDA==}

snapshots:

  direct@1.0.1: {}

  leaf@1.0.1: {}

  parent@1.0.0:
    dependencies:
      leaf: 1.0.1
