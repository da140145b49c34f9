"""`shop bench`: the shop and two baselines, measured in one run on a throwaway stack."""
