lockfileVersion: '9.0'

settings:
  autoInstallPeers: true
  excludeLinksFromLockfile: false

importers:

  .:
    dependencies:
      direct:
        specifier: 1.0.0
        version: 1.0.0
      parent:
        specifier: ^1.0.0
        version: 1.0.0

packages:

  direct@1.0.0:
    resolution: {integrity: sha512-/sH1ZFK30D/7rTzqz9Gdu9yb1i0HRoaBlGywAyHKdqQp4qYJApCypxApxvRfC/hoKA1KpPxdox1bgAP47Y9R3Q==}

  leaf@1.0.0:
    resolution: {integrity: sha512-OBz+VLMegvyGxOPQ02SuxfB8nPpXl0gqxciPzGQRdaZ2z4I2GBEQHHqtxyp+cxYV88JWnEcaai9qaLHOdw7Bvg==}

  parent@1.0.0:
    resolution: {integrity: sha512-XjR7PHgPbJAsm1GMMDDJXN6KILeiargOX0ys3H7/ckGsF2Ue+TIGGLuZ7OJMKUtAtzI3m+1V0KOSoPh/qg7QDA==}

snapshots:

  direct@1.0.0: {}

  leaf@1.0.0: {}

  parent@1.0.0:
    dependencies:
      leaf: 1.0.0
