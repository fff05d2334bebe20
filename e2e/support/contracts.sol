// SPDX-License-Identifier: MIT OR Apache-2.0
// Just enough of ERC-20, EIP-3009 and ENS for the tests to deploy on a local node.
pragma solidity ^0.8.20;

contract Token {
    event Transfer(address indexed from, address indexed to, uint256 value);
    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);
    event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce);

    string public constant name = "USDC";
    string public constant version = "2";
    mapping(address => mapping(bytes32 => bool)) public authorizationState;
    string public symbol;
    uint8 public constant decimals = 6;
    mapping(address => uint256) public balanceOf;

    constructor(string memory symbol_) {
        symbol = symbol_;
        balanceOf[msg.sender] = 1e12;
    }

    bool logsTransferFirst;

    function logTransferFirst(bool isFirst) external {
        logsTransferFirst = isFirst;
    }

    function mint() external {
        balanceOf[msg.sender] = 1e12;
    }

    function transfer(address to, uint256 value) public returns (bool) {
        move(msg.sender, to, value);
        return true;
    }

    function transferWithAuthorization(
        address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce,
        uint8 v, bytes32 r, bytes32 s
    ) external {
        require(block.timestamp > validAfter && block.timestamp < validBefore, "authorization is not valid now");
        bytes32 kind = keccak256(
            "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
        );
        spend(from, nonce, keccak256(abi.encode(kind, from, to, value, validAfter, validBefore, nonce)), v, r, s);
        if (logsTransferFirst) move(from, to, value);
        emit AuthorizationUsed(from, nonce);
        if (!logsTransferFirst) move(from, to, value);
    }

    function cancelAuthorization(address authorizer, bytes32 nonce, uint8 v, bytes32 r, bytes32 s) external {
        bytes32 kind = keccak256("CancelAuthorization(address authorizer,bytes32 nonce)");
        spend(authorizer, nonce, keccak256(abi.encode(kind, authorizer, nonce)), v, r, s);
        emit AuthorizationCanceled(authorizer, nonce);
    }

    function spend(address signer, bytes32 nonce, bytes32 message, uint8 v, bytes32 r, bytes32 s) private {
        require(ecrecover(keccak256(abi.encodePacked("\x19\x01", domain(), message)), v, r, s) == signer, "bad signature");
        require(!authorizationState[signer][nonce], "authorization is used or canceled");
        authorizationState[signer][nonce] = true;
    }

    function domain() private view returns (bytes32) {
        bytes32 kind = keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)");
        return keccak256(abi.encode(kind, keccak256(bytes(name)), keccak256(bytes(version)), block.chainid, this));
    }

    function move(address from, address to, uint256 value) private {
        balanceOf[from] -= value;
        balanceOf[to] += value;
        emit Transfer(from, to, value);
    }

    function transferFromEach(address[] calldata wallets, address to, uint256 value) external {
        for (uint256 i = 0; i < wallets.length; i++) move(wallets[i], to, value);
    }

    function transferEach(address to, uint256[] calldata values) external {
        for (uint256 i = 0; i < values.length; i++) transfer(to, values[i]);
    }
}

/// ENS's Universal Resolver, as far as a client can tell. A name is on-chain, behind a gateway, or unknown.
contract UniversalResolver {
    error ResolverNotFound(bytes name);
    error OffchainLookup(address sender, string[] urls, bytes callData, bytes4 callback, bytes extraData);

    mapping(bytes => bool) exists;
    mapping(bytes => string[]) gateways;
    mapping(bytes32 => mapping(string => string)) public text;

    function register(bytes calldata name, string[] memory urls) external {
        exists[name] = true;
        gateways[name] = urls;
    }

    function setText(bytes32 node, string calldata key, string calldata value) external {
        text[node][key] = value;
    }

    function resolve(bytes calldata name, bytes calldata data) external view returns (bytes memory, address) {
        if (!exists[name]) revert ResolverNotFound(name);
        if (gateways[name].length > 0) {
            revert OffchainLookup(address(this), gateways[name], data, this.answered.selector, data);
        }
        (, bytes memory result) = address(this).staticcall(data);
        return (result, address(this));
    }

    function answered(bytes calldata answer, bytes calldata asked) external view returns (bytes memory, address) {
        (bytes memory result, bytes32 proof) = abi.decode(answer, (bytes, bytes32));
        require(proof == keccak256(asked));
        return (result, address(this));
    }
}
