"""The throwaway control plane that the demo and the tests share."""
