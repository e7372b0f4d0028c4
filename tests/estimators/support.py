QUICK = {"hyperparameters": {"GBM": {"num_boost_round": 60}}}


def features_and_labels(table):
    return table.drop(columns="y"), table["y"]
