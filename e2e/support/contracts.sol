// SPDX-License-Identifier: MIT OR Apache-2.0
// Just enough of ERC-20 and ENS for the tests to deploy on a local node.
pragma solidity ^0.8.20;

contract Token {
    event Transfer(address indexed from, address indexed to, uint256 value);

    string public symbol;
    uint8 public constant decimals = 6;
    mapping(address => uint256) public balanceOf;

    constructor(string memory symbol_) {
        symbol = symbol_;
        balanceOf[msg.sender] = 1e12;
    }

    function mint() external {
        balanceOf[msg.sender] = 1e12;
    }

    function transfer(address to, uint256 value) public returns (bool) {
        balanceOf[msg.sender] -= value;
        balanceOf[to] += value;
        emit Transfer(msg.sender, to, value);
        return true;
    }

    function transferEach(address to, uint256[] calldata values) external {
        for (uint256 i = 0; i < values.length; i++) transfer(to, values[i]);
    }
}

contract Registry {
    mapping(bytes32 => address) public resolver;

    function setResolver(bytes32 node, address to) external {
        resolver[node] = to;
    }
}

contract Resolver {
    mapping(bytes32 => mapping(string => string)) public text;

    function setText(bytes32 node, string calldata key, string calldata value) external {
        text[node][key] = value;
    }
}

contract OffchainResolver {
    error OffchainLookup(address sender, string[] urls, bytes callData, bytes4 callback, bytes extraData);

    function text(bytes32, string calldata) external view returns (string memory) {
        revert OffchainLookup(address(this), new string[](0), "", 0, "");
    }

    function supportsInterface(bytes4 id) external pure returns (bool) {
        return id == 0x9061b923;
    }
}
