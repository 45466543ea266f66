"""The network: its blocks, the U-Net, its heads and its export. All of it needs PyTorch."""
