"""The parts of `real_clients.py`: the scripted session, and how each client is started."""
