"""The program behind fake_docker.py. It imports little, because a test starts it many times."""
