"""The Python interface, which `import linkqa` loads when it is first used."""
