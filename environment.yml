# What ./dev installs first. Its commands add what only they need.
name: lanewise
channels: [conda-forge]
dependencies:
  - python=3.12  # For Meson. The newest Python often has no matplotlib yet.
  - meson
  - ninja
  - pkg-config
  - xsimd=14.2
  - catch2=3
  - benchmark
