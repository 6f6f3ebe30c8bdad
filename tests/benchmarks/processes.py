def cases(folder):
    return []
