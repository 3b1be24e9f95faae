name: awsattach-python
description: A server's data disk, second network interface and Cloud Map entry
runtime:
  name: python
  options:
    virtualenv: venv
