# Every study is described here and nowhere else. docs/settings.md lists all the keys.
# A study trains each agent under each schedule once per seed, then tests every model.
# "ours" marks a value that the source does not give: an assumption, which the paper lists.

studies:
  # Özdemir and Menon: does a curriculum or Double DQN generalise better over pole lengths?
  pole_length:
    env: CartPole-v1
    physics: course               # as the source: polemass_length ignores the length
    seeds: 10                     # a count, or a list such as [3, 5, 8]
    agents:                       # an agent may override any key of `train`
      dqn: {}
      ddqn: {double: true}
    schedules:                    # Gymnasium's `length` is half the pole, in metres
      uniform: {kind: uniform, parameter: length, low: 0.4, high: 1.8}
      curriculum:
        kind: curriculum
        parameter: length
        stages: [1.8, 1.6, 1.4, 1.2, 1.0, 0.8, 0.6, 0.5, 0.45, 0.4]
        threshold: 125            # promote above this mean return...
        window_episodes: 100      # ...over this window, which carries over a promotion (ours)
        min_stage_episodes: 10
    train:
      episodes: 1000              # inferred: the source calls 10 episodes 1% of training
      hidden: [128, 128]
      learning_rate: 1e-3
      gamma: 0.99
      epsilon_start: 1.0
      epsilon_end: 0.01
      epsilon_decay_steps: 50000  # read as an exponential's time constant (ours)
      batch_size: 64              # ours
      buffer_size: 50000          # ours
      target_sync_steps: 500      # ours
    test:
      sweep: {parameter: length, low: 0.4, high: 1.8, points: 30}
      episodes: 10                # at each length
      protocols: [standard, course]

  # Gourab Roy's walk-through: how fast does plain DQN solve CartPole?
  classic:
    env: CartPole-v1
    seeds: 10
    agents:
      dqn: {}
    train:
      episodes: 500
      hidden: [128, 128]
      learning_rate: 1e-3              # ours
      gamma: 0.99
      epsilon_decay_per_episode: 0.99  # ours
      batch_size: 64
      buffer_size: 10000
      target_sync_steps: 10
    test:
      episodes: 10

  # The CartPole models that `transfer` starts from.
  transfer_source:
    env: CartPole-v1
    max_episode_steps: 200        # the source's "CartPole-v2" does not exist (ours)
    seeds: 10
    agents:
      ddqn: {double: true}
      dueling: {dueling: true}    # with the plain max target (ours)
    train:
      episodes: 500
      hidden: [128, 128, 64]
      learning_rate: 1e-4
      gamma: 0.99
      max_gradient_norm: 10
      epsilon_decay_per_episode: 0.995  # the unit is ours
      batch_size: 64
      buffer_size: 100000
      target_tau: 0.005
      validate_every_episodes: 10
      validation_episodes: 5      # ours
    test:
      episodes: 100
      success_score: 195

  # Do Double DQN's or Dueling DQN's hidden layers carry over from CartPole to LunarLander?
  transfer:
    extends: transfer_source      # all of the above, but for the keys below
    env: LunarLander-v3
    max_episode_steps: 1000
    schedules:
      scratch: {kind: fixed}
      transfer:
        kind: transfer
        source: transfer_source   # the model of the same agent and seed
        layers: [2, 3]            # 128→128 and 128→64 (our reading)
        freeze_episodes: 100
    train:
      learning_rate: 5e-4
      target_tau: 0.001
    test:
      success_score: 200

  # ----- The rest is built only by name: `snakemake --cores 8 pole_length_30`. -----

  # The replications, with more seeds. Runs that another study has made are copied, not redone.
  pole_length_30:
    extends: pole_length
    default: false
    seeds: 30
  classic_30:
    extends: classic
    default: false
    seeds: 30
  transfer_source_20:
    extends: transfer_source
    default: false
    seeds: 20
  transfer_20:
    extends: transfer
    default: false
    seeds: 20
    schedules:
      scratch: {kind: fixed}
      transfer: {kind: transfer, source: transfer_source_20, layers: [2, 3], freeze_episodes: 100}

  # Do the verdicts depend on what we had to assume? Each study changes one thing.
  pole_equal_steps:
    extends: pole_length
    default: false
    train: {steps: 150000}
  pole_linear_epsilon:
    extends: pole_length
    default: false
    train: {epsilon_linear_steps: 50000}
  pole_small_buffer:
    extends: pole_length
    default: false
    train: {buffer_size: 10000}
  pole_fast_target:
    extends: pole_length
    default: false
    train: {target_sync_steps: 100}
  pole_exact_physics:
    extends: pole_length
    default: false
    physics: exact
  transfer_one_layer:
    extends: transfer
    default: false
    schedules:
      scratch: {kind: fixed}
      transfer: {kind: transfer, source: transfer_source, layers: [2], freeze_episodes: 100}
  transfer_double_source:
    extends: transfer_source
    default: false
    agents:
      ddqn: {double: true}
      dueling: {dueling: true, double: true}
  transfer_double:
    extends: transfer
    default: false
    agents:
      ddqn: {double: true}
      dueling: {dueling: true, double: true}
    schedules:
      scratch: {kind: fixed}
      transfer: {kind: transfer, source: transfer_double_source, layers: [2, 3], freeze_episodes: 100}
  transfer_control:
    extends: transfer
    default: false
    schedules:
      scratch: {kind: fixed}
      transfer: {kind: transfer, source: transfer_source, layers: [2, 3], freeze_episodes: 100}
      frozen: {kind: frozen, layers: [2, 3], freeze_episodes: 100}
  transfer_thaw:
    extends: transfer
    default: false
    schedules:
      scratch: {kind: fixed}
      transfer: {kind: transfer, source: transfer_source, layers: [2, 3], freeze_episodes: [100, 50]}
  transfer_long:
    extends: transfer
    default: false
    agents:
      ddqn: {double: true}
      dueling: {dueling: true, episodes: 1000}
