"""The last stage: draw the reserves, and write all that a release keeps of its inputs."""
