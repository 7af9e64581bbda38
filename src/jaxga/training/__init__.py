"""The network, the population trainer and the devices that it runs on."""
